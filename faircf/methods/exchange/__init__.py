"""The `exchange` method, whose fairness is proved for labelled users' vectors."""
