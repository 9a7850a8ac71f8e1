// Calls Fanline through the types that openapi-typescript generates. docs/openapi.md says how to run it.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./fanline.js";

type Schemas = components["schemas"];

const api = createClient<paths>({
  baseUrl: process.env.FANLINE_URL ?? "http://127.0.0.1:7070",
  headers: { Authorization: `Bearer ${process.env.FANLINE_API_KEY}` },
});

/** Returns a call's reply, or throws its error. */
async function ok<T>(call: Promise<{ data?: T; error?: Schemas["Error"] }>): Promise<T> {
  const { data, error } = await call;
  if (data === undefined) throw new Error(error?.message, { cause: error });
  return data;
}

const ids = (page: Schemas["Page"]) => page.items.map((item) => item.post.id);
const reader = "ts-reader";
const author = "ts-author";

// Follow, and post.
await ok(api.PUT("/v1/users/{user}/follows/{target}", { params: { path: { user: reader, target: author } } }));
const posts: Schemas["CreatePostBody"][] = [
  { id: "p1", text: "hello", topics: ["typescript"], language: "en" },
  { id: "p2", text: "salut", language: "fr" },
  { id: "p3", text: "for my followers", visibility: "FOLLOWERS", attributes: { images: [{ width: 640 }] } },
];
for (const body of posts) {
  await ok(api.POST("/v1/users/{user}/posts", { params: { path: { user: author } }, body }));
}
// Fan-out runs in the background. An app need not wait for it, but a test does.
while ((await ok(api.GET("/v1/status"))).pendingJobs > 0) await sleep(20);

// Read a page.
const home = await ok(api.GET("/v1/users/{user}/timeline", { params: { path: { user: reader }, query: { pageSize: 1 } } }));
const [top] = home.items;
assert.ok(top);
assert.equal(top.post.visibility, "FOLLOWERS");
assert.deepEqual(top.post.attributes, { images: [{ width: 640 }] });

// Go on from an item's cursor, in two languages.
const older = await ok(
  api.GET("/v1/users/{user}/timeline", {
    params: { path: { user: reader }, query: { from: top.cursor, direction: "OLDER", languages: ["de", "en"] } },
  }),
);
assert.deepEqual(ids(older), ["p1"]);

// Read a batch. With no viewer, it leaves out what a stranger may not see.
const batch = await ok(api.POST("/v1/batch/posts", { body: { posts: [{ author, id: "p1" }, { author, id: "p3" }] } }));
assert.deepEqual(batch.results.map((result) => result.post?.topics), [["typescript"], undefined]);

// Make a list, and read it.
const path = { user: reader, list: "friends" };
await ok(api.PUT("/v1/users/{user}/lists/{list}", { params: { path } }));
await ok(api.PUT("/v1/users/{user}/lists/{list}/members/{target}", { params: { path: { ...path, target: author } } }));
assert.deepEqual(ids(await ok(api.GET("/v1/users/{user}/lists/{list}/timeline", { params: { path } }))), ["p3", "p2", "p1"]);

// Tell errors apart by their reason.
const { error, response } = await api.GET("/v1/users/{user}/posts/{id}", { params: { path: { user: author, id: "p3" } } });
assert.equal(response.status, 404);
assert.equal(error?.details[0]?.reason, "POST_NOT_FOUND");

console.log("The TypeScript recipe passed.");
