"""The FairCF paper's tables and figures, measured again."""
