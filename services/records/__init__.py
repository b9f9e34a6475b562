"""Bytes or rows to records: the decoder, fields and times."""
