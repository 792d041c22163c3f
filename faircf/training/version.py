"""The version of the training code. It has its own module, so that reading it loads no library."""

# It rises whenever the same data and settings would train another model, so that stored trials can say so.
TRAINING_VERSION = 2
