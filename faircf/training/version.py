"""Which training made a model. Reading it loads no library."""

# It rises whenever the same data and settings would train another model, so that stored trials can say so.
TRAINING_VERSION = 2
