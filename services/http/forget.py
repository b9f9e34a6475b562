"""The route that erases texts."""

from typing import Annotated

from fastapi import APIRouter, Response

from shengci.services.forgetting import Forget, Forgotten, forget
from shengci.services.http.wire import Existing, json_body, reply, shapes

router = APIRouter(prefix="/api/channels/{channel}", tags=["texts"])


@router.post("/forget", **shapes(Forgotten, body=Forget))
def forget_texts(served: Existing, body: Annotated[Forget, json_body(Forget)]) -> Response:
    """Erase an author's texts, or those that hold a word, and count terms again without them. It cannot be undone."""
    forgotten = forget(served.runtime, served.lexicon.channel, body)
    if not body.dry_run:
        served.runtime.store.erase_old_writes()
    return reply(forgotten)
