// Small things that outlast a reload. A browser that blocks site data, or has no room, just forgets them.

export function recall(name: string, otherwise = ''): string {
  try {
    return localStorage.getItem(`minium-playground-${name}`) ?? otherwise
  } catch {
    return otherwise
  }
}

export function remember(name: string, value: string): void {
  try {
    localStorage.setItem(`minium-playground-${name}`, value)
  } catch {}
}
