import { defineConfig } from 'vite'

export default defineConfig({
  // Relative addresses let the built site work from any sub-path.
  base: './',
  server: { host: '127.0.0.1' },
  preview: { host: '127.0.0.1' },
})
