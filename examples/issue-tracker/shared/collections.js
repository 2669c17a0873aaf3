import { defineCollection } from 'minium/collections'

/** `storage` is 'json', or 'hash' for a Redis that has no JSON. */
export const defineCollections = (storage) => ({
  projects: defineCollection('project', { storage, indexes: { rank: 'number' } }),
  // An issue's id starts with its project's, so the keys of a project are `issue:<project>:*`.
  issues: defineCollection('issue', {
    storage,
    indexes: {
      project: 'tag',
      status: 'tag',
      created: 'number',
      title: { text: { weight: 3 } },
      body: 'text',
    },
  }),
})
