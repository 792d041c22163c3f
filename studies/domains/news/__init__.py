"""The provider-fairness study: its options, its problem for the engine, and its trial."""
