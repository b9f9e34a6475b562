"""The serve role: the JSON API, the review page and the IK file."""
