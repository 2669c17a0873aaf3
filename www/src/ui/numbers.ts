export const count = (value: number): string => Math.round(value).toLocaleString('en')

export const counted = (value: number, one: string, many = `${one}s`): string =>
  `${count(value)} ${value === 1 ? one : many}`

export const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
  .format

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4)
  const value = bytes / 1024 ** power
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`
}
