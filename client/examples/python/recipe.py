"""Calls Fanline through the client that openapi-python-client generates. docs/openapi.md says how to run it."""

import os
import time
from typing import TypeVar

from fanline_client import AuthenticatedClient
from fanline_client.api.fanline import (
    add_list_member,
    batch_get_posts,
    create_post,
    follow,
    get_list_timeline,
    get_post,
    get_status,
    get_timeline,
    put_list,
)
from fanline_client.models import Attributes, BatchGetPostsRequest, CreatePostBody, Direction, Error, Page, PostRef, Visibility

T = TypeVar("T")


def ok(reply: T | Error | None) -> T:
    """Returns a call's reply, or raises its error."""
    if reply is None or isinstance(reply, Error):
        raise RuntimeError(reply)
    return reply


def ids(page: Page) -> list[str]:
    return [item.post.id for item in page.items]


client = AuthenticatedClient(os.environ.get("FANLINE_URL", "http://127.0.0.1:7070"), token=os.environ["FANLINE_API_KEY"])
reader, author = "py-reader", "py-author"

# Follow, and post.
ok(follow.sync(reader, author, client=client))
attributes = Attributes.from_dict({"images": [{"width": 640}]})
for body in [
    CreatePostBody(id="p1", text="hello", topics=["python"], language="en"),
    CreatePostBody(id="p2", text="salut", language="fr"),
    CreatePostBody(id="p3", text="for my followers", visibility=Visibility.FOLLOWERS, attributes=attributes),
]:
    ok(create_post.sync(author, client=client, body=body))
# Fan-out runs in the background. An app need not wait for it, but a test does.
while ok(get_status.sync(client=client)).pending_jobs > 0:
    time.sleep(0.02)

# Read a page.
[top] = ok(get_timeline.sync(reader, client=client, page_size=1)).items
assert top.post.visibility is Visibility.FOLLOWERS
assert top.post.attributes == attributes

# Go on from an item's cursor, in two languages.
older = ok(get_timeline.sync(reader, client=client, from_=top.cursor, direction=Direction.OLDER, languages=["de", "en"]))
assert ids(older) == ["p1"]

# Read a batch. With no viewer, it leaves out what a stranger may not see.
wanted = BatchGetPostsRequest(posts=[PostRef(author, "p1"), PostRef(author, "p3")])
public, withheld = ok(batch_get_posts.sync(client=client, body=wanted)).results
assert public.post and public.post.topics == ["python"]
assert not withheld.post

# Make a list, and read it.
ok(put_list.sync(reader, "friends", client=client))
ok(add_list_member.sync(reader, "friends", author, client=client))
assert ids(ok(get_list_timeline.sync(reader, "friends", client=client))) == ["p3", "p2", "p1"]

# Tell errors apart by their reason.
response = get_post.sync_detailed(author, "p3", client=client)
assert response.status_code == 404
assert isinstance(response.parsed, Error) and response.parsed.details[0].reason == "POST_NOT_FOUND"

print("The Python recipe passed.")
