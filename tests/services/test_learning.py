"""The recognizers learn from the stream, on Apache's broker."""

import json
from contextlib import closing
from itertools import count

from tests.services.ingest.test_kafka import QUICK, Results
from tests.support import Service, create_topic, eventually, produce, shengci
from tests.texts import courier_texts, in_clear_contexts, with_labels


def test_names_learned_in_clear_sentences_are_tagged_in_unclear_ones(kafka, redis_url, tmp_path):
    topic = create_topic(kafka)
    env = QUICK | {"SHENGCI_CHANNELS__SOCIAL__ENTITIES_TOPIC": f"{topic}-entities"}
    arguments = ["--kafka", kafka, "--topic", f"social={topic}", "--redis", redis_url, "--hop", "1s"]
    attempts = map(str, count())
    with Service(tmp_path, *arguments, env=env) as service:
        service.wait_until_ready()
        with closing(Results(kafka, f"{topic}-entities")) as results:

            def tags(text):
                produce(kafka, topic, [{"text": text, "id": (name := next(attempts))}])
                return [(entity["text"], entity["type"]) for entity in results.of(name)[0]["entities"]]

            def learn_and_forget(name, kind, unclear):
                assert (name, kind) not in tags(unclear)
                produce(kafka, topic, in_clear_contexts(name, kind))
                eventually(lambda: tags(unclear) == [(name, kind)], 60)
                shengci("lexicon", "reject", name, "--channel", "social", "--redis", redis_url)
                eventually(lambda: name not in dict(tags(unclear)))
                assert name not in dict(tags(in_clear_contexts(name, kind)[0]))

            learn_and_forget("锈鹿电波", "band", "周末和朋友聊起锈鹿电波，大家都很开心。")
            learn_and_forget("岚骏拓", "org", "说起岚骏拓，大家都笑了。")


def test_the_tag_role_learns_from_corrections_with_no_server(kafka, redis_url, tmp_path):
    topic, labelled = create_topic(kafka), tmp_path / "couriers.jsonl"
    env = QUICK | {"SHENGCI_CHANNELS__PRODUCT__ENTITIES_TOPIC": f"{topic}-entities"}
    arguments = ["--role", "tag", "--kafka", kafka, "--topic", f"product={topic}", "--redis", redis_url]
    place, attempts = ["--channel", "product", "--redis", redis_url], map(str, count())
    labelled.write_text("\n".join(json.dumps(with_labels(text, courier=name)) for text, name in courier_texts(30)))
    [(unseen, courier)] = courier_texts(1, seed=1)
    with Service(tmp_path, *arguments, env=env) as service:
        service.wait_until_ready()
        with closing(Results(kafka, f"{topic}-entities")) as results:

            def is_tagged():
                produce(kafka, topic, [{"text": unseen, "id": (name := next(attempts))}])
                return (courier, "courier") in [(e["text"], e["type"]) for e in results.of(name)[0]["entities"]]

            assert not is_tagged()
            shengci("corrections", "add", labelled, "--type", "courier", *place)
            eventually(is_tagged, 60)
            shengci("lexicon", "undo", *place)
            eventually(lambda: not is_tagged())
