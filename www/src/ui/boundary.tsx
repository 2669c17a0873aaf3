import { Component, type ReactNode } from 'react'

/** Keeps the other panels going when one fails, as the editor does if it cannot be downloaded. */
export class Boundary extends Component<{ children: ReactNode }, { failure?: string }> {
  state: { failure?: string } = {}

  static getDerivedStateFromError(error: unknown) {
    return { failure: String(error) }
  }

  render() {
    if (!this.state.failure) return this.props.children
    return (
      <div className="empty" role="alert">
        <p>{this.state.failure}</p>
        <button type="button" onClick={() => location.reload()}>
          Reload
        </button>
      </div>
    )
  }
}
