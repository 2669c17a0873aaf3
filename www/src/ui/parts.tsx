import { type ComponentProps, type MouseEvent, type ReactNode, useEffect, useRef, useState } from 'react'
import type { Action } from './hooks.ts'

/** For text that a phone must not correct. */
export const VERBATIM = { autoComplete: 'off', autoCapitalize: 'off', autoCorrect: 'off', spellCheck: false }

export function Card({ title, about, children }: { title: string; about?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      <h2>{title}</h2>
      {about && <p className="about">{about}</p>}
      {children}
    </section>
  )
}

export function Field({ label, ...input }: { label: string } & ComponentProps<'input'>) {
  return (
    <label className="field">
      <span>{label}</span>
      <input {...VERBATIM} {...input} />
    </label>
  )
}

export function Failure({ error }: { error: Error | undefined }) {
  return (
    error && (
      <p className="failure" role="alert">
        {error.message}
      </p>
    )
  )
}

interface FormProps {
  action: Action
  /** Gets the text of each named field. */
  onSubmit(fields: Record<string, string>, form: HTMLFormElement): unknown
  children: ReactNode
}

/** The second click of a double click. The first may have done its work by then, and put another row under the pointer. */
const isRepeated = (event: MouseEvent): boolean => event.detail > 1

/** It is not sent again while it is under way, nor by a double click or a key that is held. */
export function Form({ action, onSubmit, children }: FormProps) {
  const isUnderWay = useRef(false)
  async function submit(form: HTMLFormElement): Promise<void> {
    if (isUnderWay.current) return
    isUnderWay.current = true
    await action.run(() => onSubmit(Object.fromEntries(new FormData(form)) as Record<string, string>, form))
    isUnderWay.current = false
  }
  return (
    <form
      className="row"
      onClickCapture={(event) => {
        if (isRepeated(event) && (event.target as Element).closest('[type=submit]')) event.preventDefault()
      }}
      onKeyDownCapture={(event) => {
        const isInText = event.target instanceof HTMLTextAreaElement
        if (event.repeat && event.key === 'Enter' && !isInText) event.preventDefault()
      }}
      onSubmit={(event) => {
        event.preventDefault()
        submit(event.currentTarget)
      }}
    >
      {children}
    </form>
  )
}

interface ButtonProps extends Omit<ComponentProps<'button'>, 'onClick'> {
  /** Further presses are ignored until a promise that it returns has settled. */
  onPress(button: HTMLButtonElement): unknown
}

/** A button that writes. A double click, or a key that is held, is one press. */
export function Button({ onPress, ...button }: ButtonProps) {
  const isUnderWay = useRef(false)
  async function press(event: MouseEvent<HTMLButtonElement>): Promise<void> {
    if (isRepeated(event) || isUnderWay.current) return
    isUnderWay.current = true
    try {
      await onPress(event.currentTarget)
    } finally {
      isUnderWay.current = false
    }
  }
  return (
    <button
      type="button"
      onClick={press}
      onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
      {...button}
    />
  )
}

/** A double tap, unlike a double click, may arrive as two single ones. They are closer together than this. */
const DOUBLE_TAP_MS = 400

/** Asks for a second press, which it takes only once the question can have been seen. */
export function DangerButton({ label, onConfirm }: { label: string; onConfirm(): unknown }) {
  const [stage, setStage] = useState<'resting' | 'appearing' | 'asking'>('resting')
  useEffect(() => {
    if (stage !== 'appearing') return
    const timer = setTimeout(() => setStage('asking'), DOUBLE_TAP_MS)
    return () => clearTimeout(timer)
  }, [stage])

  function press(button: HTMLButtonElement): unknown {
    // Safari gives a button no focus at a click, and so no blur.
    button.focus()
    if (stage === 'appearing') return
    setStage(stage === 'resting' ? 'appearing' : 'resting')
    return stage === 'asking' && onConfirm()
  }

  return (
    <Button
      className={stage === 'resting' ? 'danger' : 'danger asking'}
      aria-disabled={stage === 'appearing'}
      onPress={press}
      onBlur={() => setStage('resting')}
    >
      {stage === 'resting' ? label : `Really ${label.toLowerCase()}?`}
    </Button>
  )
}

interface ConfirmProps {
  question: string
  /** Of the button that goes ahead. */
  label: string
  onConfirm(): unknown
  onCancel(): void
}

/** Asks before data is discarded. The focus is on Cancel, so that a second Enter does no harm. */
export function Confirm({ question, label, onConfirm, onCancel }: ConfirmProps) {
  return (
    <div className="confirm row">
      <p role="alert">{question}</p>
      <Button className="danger asking" onPress={() => onConfirm()}>
        {label}
      </Button>
      <Button autoFocus onPress={onCancel}>
        Cancel
      </Button>
    </div>
  )
}

export function CloseButton({ label, onClick }: { label: string; onClick(): unknown }) {
  return (
    <Button className="icon" aria-label={label} onPress={() => onClick()}>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d="M7 7l10 10M17 7 7 17" />
      </svg>
    </Button>
  )
}

const UNITS = [
  [86_400, 'd'],
  [3600, 'h'],
  [60, 'min'],
] as const

/** The time until a deadline, which ticks. */
export function Countdown({ to }: { to: number }) {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 500)
    return () => clearInterval(timer)
  }, [])
  const seconds = Math.max(Math.ceil((to - Date.now()) / 1000), 0)
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, 's']
  return `${Math.round(seconds / size)} ${unit}`
}
