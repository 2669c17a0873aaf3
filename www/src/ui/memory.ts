// Small things that outlast a reload. A browser that blocks site data, or has no room, just forgets them.

export function recall(name: string): string {
  try {
    return localStorage.getItem(`minium-playground-${name}`) ?? ''
  } catch {
    return ''
  }
}

export function remember(name: string, value: string): void {
  try {
    localStorage.setItem(`minium-playground-${name}`, value)
  } catch {}
}
