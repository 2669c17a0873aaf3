import { result } from '../../src/result.mjs'

export const dynamic = 'force-dynamic'

export default async function Page() {
  return <p>{await result()}</p>
}
