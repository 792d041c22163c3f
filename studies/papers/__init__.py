"""The papers' tables and figures, measured again. The modules here are the framework that both share."""
