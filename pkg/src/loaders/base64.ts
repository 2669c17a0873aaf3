// Wasm within a script. It is gzipped first: a server's compression does poorly on the base64 of plain wasm.

export async function compilePacked(packed: string): Promise<WebAssembly.Module> {
  const gzipped = new Response(decodeBase64(packed)).body as ReadableStream<BufferSource>
  const bytes = await new Response(gzipped.pipeThrough(new DecompressionStream('gzip'))).arrayBuffer()
  return WebAssembly.compile(bytes)
}

function decodeBase64(base64: string): Uint8Array<ArrayBuffer> {
  // Ten times as fast, in the browsers that have it.
  const { fromBase64 } = Uint8Array as { fromBase64?(text: string): Uint8Array<ArrayBuffer> }
  if (fromBase64) return fromBase64(base64)
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i)
  return bytes
}
