// Figures from the text of a server's INFO.

/** @type {(info: unknown, name: string) => number} */
export const figureIn = (info, name) => Number(new RegExp(`^${name}:(.*)`, 'm').exec(String(info))?.[1])

/** @type {(info: unknown) => number} The processor time that the server has used. */
export const secondsIn = (info) => figureIn(info, 'used_cpu_user') + figureIn(info, 'used_cpu_sys')
