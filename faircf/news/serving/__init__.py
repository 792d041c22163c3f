"""A trained news model that answers requests: clicks and candidates in, ranked articles out."""
