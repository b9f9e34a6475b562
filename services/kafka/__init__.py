"""What the ingest and tag roles share of Kafka: the client, the group reader, and the patches of kafka-python."""
