export const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? ''
