import { useState } from 'react'
import { useAction } from '../../ui/hooks.ts'
import { Button, Field, Form } from '../../ui/parts.tsx'
import { type Change, useApply } from './changes.ts'

interface Props {
  expiresAt: number | undefined
  /** With no seconds, it removes the expiry. */
  expire(seconds: string | undefined): Change
  onDone(): void
}

/** For a key, or a field of a hash. */
export function ExpiryForm({ expiresAt, expire, onDone }: Props) {
  const apply = useApply()
  const sending = useAction()
  const [atFirst] = useState(expiresAt ? `${Math.max(Math.ceil((expiresAt - Date.now()) / 1000), 1)}` : '')
  const [typed, setTyped] = useState<string>()

  async function change(seconds: string | undefined): Promise<void> {
    if (!(await apply('Changing an expiry of', expire(seconds)))) onDone()
  }

  // The box does not count down, so sending it untouched would put the expiry off.
  const submit = () => (typed === undefined ? onDone() : change(typed))

  return (
    <Form action={sending} onSubmit={submit}>
      <Field
        label="Seconds to live"
        type="number"
        min={1}
        required
        autoFocus
        value={typed ?? atFirst}
        onChange={(event) => setTyped(event.target.value)}
      />
      <button type="submit">Apply</button>
      {expiresAt && <Button onPress={() => change(undefined)}>Never expire</Button>}
    </Form>
  )
}
