"""Sensitive attributes: the columns of a user table, turned into groups that can be audited."""
