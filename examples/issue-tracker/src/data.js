import { open } from 'minium'
import { defineCollections } from '../shared/collections.js'

const { VITE_SYNC_URL, VITE_STORAGE } = import.meta.env

export const SYNC_URL = VITE_SYNC_URL

export const { projects, issues } = defineCollections(VITE_STORAGE)

/** Each account has a store of its own, which all of its tabs share. */
export const openStore = (account) =>
  open({
    name: `issues-${VITE_STORAGE}-${account}`,
    // So that the first edit or search works even if the network has gone by then.
    preload: VITE_STORAGE === 'hash' ? ['query', 'field-expiry'] : ['query', 'json'],
  })

export const listProjects = async (db) => {
  const { items } = await projects(db).find({ orderBy: 'rank' })
  const counts = items.map(({ id }) => issues(db).count({ where: { project: id, status: 'open' } }))
  return (await Promise.all(counts)).map((open, at) => ({ ...items[at], open }))
}

export async function findIssues(db, { project, status, text, limit }) {
  const orderBy = text.trim() ? undefined : '-created'
  const { items, total } = await issues(db).find({
    where: { project, status },
    text,
    prefix: true,
    orderBy,
    limit,
  })
  const marks = await Promise.all(items.map(({ id }) => db.isPending(issues.key(id))))
  return { total, items: items.map((issue, at) => ({ ...issue, isPending: marks[at] })) }
}

/** The id is random, since a counter would give two offline devices the same number. */
export const addIssue = (db, { project, author }, fields) =>
  issues(db).put({
    id: `${project}:${crypto.randomUUID()}`,
    project,
    author,
    status: 'open',
    created: Date.now(),
    ...fields,
  })

/** It writes only what has changed, so edits of different fields on two devices both survive. */
export const editIssue = (db, issue, fields) =>
  issues(db).update(
    issue.id,
    Object.fromEntries(Object.entries(fields).filter(([name, value]) => issue[name] !== value)),
  )

export const deleteIssue = (db, issue) => issues(db).delete(issue.id)
