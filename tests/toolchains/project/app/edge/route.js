import { result } from '../../src/result.mjs'

export const runtime = 'edge'

export const GET = async () => new Response(await result())
