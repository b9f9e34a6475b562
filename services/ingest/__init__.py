"""The way in: Kafka, files and POSTs to a channel's inbox, or to its dead letters."""
