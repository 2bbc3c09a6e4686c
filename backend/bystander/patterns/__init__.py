"""SPIRE identification and its statistics."""
