// @ts-check
// Reads server-sent events from a fetch. EventSource cannot be used, as it sends no Authorization header.

/** @typedef {{type: string, id: string, data: string}} ServerEvent A heartbeat has only an id. */

/**
 * Yields each whole event. One that the connection cuts short is dropped, so its id is never resumed from.
 * @param {ReadableStream<Uint8Array>} body
 * @returns {AsyncGenerator<ServerEvent>}
 */
export async function* readEvents(body) {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let event = { type: "", id: "", data: "" };
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (unfinished + decoder.decode(chunk.value, { stream: true })).split(/\r?\n/);
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line) ?? [];
      if (field === "event") event.type = value;
      else if (field === "id") event.id = value;
      else if (field === "data") event.data += `${value}\n`;
      else if (line === "") {
        yield event;
        event = { type: "", id: "", data: "" };
      }
    }
  }
}
