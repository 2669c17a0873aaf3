/// <reference types="vite/client" />

/** From vite.config.mjs. */
declare module 'virtual:parts' {
  const parts: { name: string; summary: string; gzipped: number }[]
  export default parts
}
