class StudyError(RuntimeError):
    """A command cannot do what was asked, though its input is sound. It exits with status 1."""
