class Refused(Exception):
    """A request that cannot be met now. The message is for the person who asked, and nothing changed."""
