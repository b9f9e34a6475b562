"""The tag role: Kafka in, the entities topic out."""
