"""Errors, array utilities, the kernel decorator, text formatting and progress reporting."""
