// @ts-nocheck: workerd's globals are not in the project's types.

/**
 * Counts the rows that Cloudflare would bill an object for, by workerd's own figures for each statement. Setting the
 * alarm counts as a row written. Returns a function that gives the counts since its last call.
 */
export function meterRows(storage) {
  const { sql } = storage
  const [exec, setAlarm] = [sql.exec.bind(sql), storage.setAlarm.bind(storage)]
  const statements = []
  let alarms = 0
  sql.exec = (query, ...values) => {
    const cursor = exec(query, ...values)
    statements.push({ cursor, deletes: query.startsWith('DELETE') })
    return cursor
  }
  storage.setAlarm = (time) => {
    alarms++
    return setAlarm(time)
  }
  return () => {
    const rows = { read: 0, written: alarms, deleted: 0 }
    alarms = 0
    for (const { cursor, deletes } of statements.splice(0)) {
      rows.read += cursor.rowsRead
      rows[deletes ? 'deleted' : 'written'] += cursor.rowsWritten
    }
    return rows
  }
}
