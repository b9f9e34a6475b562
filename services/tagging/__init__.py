"""The tag role: Kafka in, the entities topic out."""

from shengci.services.tagging.tagger import KafkaTagger

__all__ = ["KafkaTagger"]
