"""What the guarantee of `exchange` says, wherever a guaranteed point is shown."""

COVERED = (
    "Guaranteed: the labelled users' vectors and biases are paired with their labels exactly as if the "
    "labels had been shuffled, so no attacker that learns from a random part of those pairs beats chance on "
    "the rest, in expectation."
)
NOT_COVERED = (
    "Not covered: users who gave no label, users folded in later, lists from which rated items are removed, "
    "and an attacker who also holds histories, the unfair vectors or another release."
)
