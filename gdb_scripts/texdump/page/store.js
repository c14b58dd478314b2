/* Loads a trace's texels from the scripts under page/, which pieces.c in the plugin describes. */
/* global decodeBase64 */
/* exported Store */
"use strict";

/** The cache drops what was used longest ago once it holds more than this. */
const CACHE_BYTES = 256 * 2 ** 20;
const PIECES_AT_ONCE = 4;

/** Each script calls this as it runs. */
window.texdumpPiece = (lanes) => {
  document.currentScript.lanes = lanes;
};

function runScript(path) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.onload = script.onerror = () => {
      script.remove();
      if (script.lanes) resolve(script.lanes);
      else reject(new Error(`${path} is missing or damaged; keep page/ beside index.html`));
    };
    script.src = path;
    document.head.append(script);
  });
}

async function decodeLane(base64, length) {
  const bytes = decodeBase64(base64);
  if (bytes.length === length) return bytes;
  const stream = new Response(bytes).body.pipeThrough(new window.DecompressionStream("deflate"));
  const inflated = new Uint8Array(await new Response(stream).arrayBuffer());
  if (inflated.length !== length) throw new Error("its texels under page/ are damaged");
  return inflated;
}

/** Interleaves the lanes into `out`, and adds to each byte the one that lies `step` before it. */
function joinLanes(lanes, step, out) {
  const count = lanes.length;
  if (count === 1) out.set(lanes[0]);
  for (let first = 0; count > 1 && first < count; first += 2) {
    const [even, odd] = [lanes[first], lanes[first + 1]];
    for (let i = 0, at = first; i < even.length; i++, at += count) {
      out[at] = even[i];
      out[at + 1] = odd[i];
    }
  }
  for (let at = step; at < out.length; at++) out[at] += out[at - step];
}

/** A file is an entry that store.py made. */
class Store {
  constructor(pieceBytes) {
    this.pieceBytes = pieceBytes;
    /** This holds whole files and single pieces, in the order of their last use. */
    this.cache = new Map();
    this.cachedBytes = 0;
    this.capacity = CACHE_BYTES;
  }

  static size(file) {
    return file.shape.reduce((product, length) => product * length, file.bytes);
  }

  recall(key) {
    const bytes = this.cache.get(key);
    if (this.cache.delete(key)) this.cache.set(key, bytes);
    return bytes;
  }

  remember(key, bytes) {
    if (!this.cache.has(key)) this.cachedBytes += bytes.length;
    this.cache.set(key, bytes);
    for (const [oldKey, old] of this.cache) {
      if (this.cachedBytes <= this.capacity || oldKey === key) break;
      this.cache.delete(oldKey);
      this.cachedBytes -= old.length;
    }
    return bytes;
  }

  async readPiece(file, index, out) {
    const lanes = await runScript(`page/${file.id}-${index}.js`);
    const decoding = lanes.map((lane) => decodeLane(lane, out.length / file.bytes));
    joinLanes(await Promise.all(decoding), file.step, out);
    return out;
  }

  /** Returns all of a file's bytes. It stops with an error once `signal` is aborted. */
  async bytes(file, signal) {
    if (file.error) throw new Error(file.error);
    if (this.cache.has(file.id)) return this.recall(file.id);
    const bytes = new Uint8Array(Store.size(file));
    let next = 0;
    const work = async () => {
      while (next * this.pieceBytes < bytes.length) {
        signal.throwIfAborted();
        const start = next * this.pieceBytes;
        await this.readPiece(file, next++, bytes.subarray(start, start + this.pieceBytes));
      }
    };
    await Promise.all(Array.from({length: PIECES_AT_ONCE}, work));
    return this.remember(file.id, bytes);
  }

  /** Returns one byte, and loads no more than its piece. */
  async byte(file, at) {
    if (this.cache.has(file.id)) return this.cache.get(file.id)[at];
    const index = Math.floor(at / this.pieceBytes);
    const [key, start] = [`${file.id}-${index}`, index * this.pieceBytes];
    const size = Math.min(this.pieceBytes, Store.size(file) - start);
    const piece = this.recall(key) ||
      this.remember(key, await this.readPiece(file, index, new Uint8Array(size)));
    return piece[at - start];
  }
}
