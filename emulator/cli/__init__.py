"""The ``dmlimits`` command."""
