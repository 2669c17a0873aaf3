// Sample documents: walks through a countryside that is made up.
import type { IndexInfo, Minium } from 'minium'

export const SAMPLE_INDEX = 'demo:walks'
const PREFIX = 'demo:walk:'
const SCHEMA = 'title TEXT WEIGHT 3 notes TEXT terrain TAG km NUMERIC'.split(' ')

export const SAMPLE_QUERIES = [
  ['climbing', 'Other forms of a word match too'],
  ['"stone bridge"', 'These words in a row'],
  ['water*', 'Words that start so'],
  ['%lighthose% | %orchrd%', 'Either word, with one slip in each'],
  ['@terrain:{coast} @km:[0 8]', 'A tag and a range'],
  ['river -@terrain:{forest}', 'A word, without a tag'],
] as const

const WALKS: [title: string, terrain: string, km: number, notes: string][] = [
  [
    'The lighthouse loop',
    'coast',
    6,
    'Follow the sea wall to the lighthouse, and come back through the dunes. The wind is at your back for only half of it.',
  ],
  [
    'Three waterfalls',
    'forest,river',
    9,
    'Each waterfall is louder than the last. The path climbs beside them on wet steps, so bring good boots.',
  ],
  [
    'Up the long ridge',
    'hills',
    17,
    'A steady climb of two hours leads to a ridge with no shade and no water. On a clear day you can see both coasts.',
  ],
  [
    'Mill to mill',
    'river,town',
    5,
    'The towpath links two old mills. Cross the river by the stone bridge, where a kiosk sells soup in winter.',
  ],
  [
    'The orchard round',
    'fields',
    4,
    'An easy hour among apple and pear trees. Shut the gates, because sheep graze in the lower orchard.',
  ],
  [
    'Low tide to the island',
    'coast',
    7,
    'The causeway is dry for three hours. Read the tide table twice, or you will spend the night with the seals.',
  ],
  [
    'Beech wood in autumn',
    'forest',
    8,
    'Fallen leaves hide the path, so follow the yellow marks on the trees. Deer come to the clearing at dusk.',
  ],
  [
    'The quarry steps',
    'hills',
    3,
    'Four hundred steps are cut into the stone. Once you have climbed them, a bench looks over the flooded quarry.',
  ],
  [
    'Source of the river',
    'hills,river',
    21,
    'Walk upstream until you can step across the river, and then until it vanishes into the moss. The last part is boggy.',
  ],
  [
    'Rooftops and alleys',
    'town',
    2,
    'Start at the market, climb the bell tower, and find your way down through the alleys to the iron bridge.',
  ],
  [
    'Cliffs and coves',
    'coast,hills',
    14,
    'The path drops to five coves and climbs out of each. The third has sand, calm water and a view of the lighthouse.',
  ],
  [
    'Around the reservoir',
    'forest,fields',
    11,
    'The track is flat and wide, and suits a pram or a bicycle. In a dry summer, a drowned stone bridge rises from the water.',
  ],
  [
    'The heron marsh',
    'river,fields',
    6,
    'A boardwalk winds through the reeds to two hides. Come early and walk quietly, and the herons will ignore you.',
  ],
  [
    'Night walk to the observatory',
    'hills',
    5,
    'Take a red torch and a warm coat. The road is closed to cars after dark, and the stars reach down to the horizon.',
  ],
  [
    'The old railway',
    'fields,forest',
    19,
    'The rails are gone, but the tunnels and a tall viaduct remain. Blackberries line the cuttings in September.',
  ],
  [
    'Harbour before breakfast',
    'coast,town',
    3,
    'Watch the boats unload, walk out along the breakwater, and be at the bakery when it opens.',
  ],
  [
    'The gorge',
    'river,forest',
    12,
    'Ladders and a rope bridge take you between walls of dripping stone. It is closed after heavy rain.',
  ],
  [
    'Two summits in a day',
    'hills',
    26,
    'This is the hardest walk here, with a long climb at each end. Snow lies in the saddle until May.',
  ],
  [
    'Vineyard terraces',
    'fields,hills',
    10,
    'Dry stone walls hold the warmth, and lizards run along them. Fill your bottle at the fountain in the last village.',
  ],
  [
    'The ferry and back',
    'river,town',
    8,
    'Walk down one bank, ring the bell for the ferry, and return along the water meadows on the other side of the river.',
  ],
  [
    'Pines and dunes',
    'coast,forest',
    13,
    'Soft sand makes this slower than it looks. You hear the sea all the way, but see it only at the end.',
  ],
  [
    'The hermit’s cave',
    'forest,hills',
    7,
    'A faint trail leaves the road behind the chapel. The cave lies behind a thin waterfall, and is dry inside.',
  ],
  [
    'Windmill circuit',
    'fields',
    15,
    'Straight dykes run between six windmills. There is nothing to climb and nowhere to shelter.',
  ],
  [
    'The frozen lake',
    'forest',
    9,
    'In January the shore path is packed snow, and the ice groans in the sun. Stay off it where the stream comes in.',
  ],
]

export const isSample = ({ index_name, index_definition }: IndexInfo): boolean =>
  index_name === SAMPLE_INDEX && `${index_definition.prefixes}` === PREFIX

/** Adds the documents whose keys are free, and the index unless its name is taken. Gives how many it has added. */
export async function addSamples(db: Minium): Promise<number> {
  if (!((await db.call('FT._LIST')) as string[]).includes(SAMPLE_INDEX))
    await db.call('FT.CREATE', SAMPLE_INDEX, 'PREFIX', 1, PREFIX, 'SCHEMA', ...SCHEMA)
  const documents = WALKS.map(([title, terrain, km, notes], at) => ({
    key: `${PREFIX}${at + 1}`,
    fields: { title, notes, terrain, km },
  }))
  let added = 0
  await db.transaction(async (read, write) => {
    const taken = await Promise.all(documents.map(({ key }) => read.exists(key)))
    const fresh = documents.filter((_, at) => !taken[at])
    for (const { key, fields } of fresh) write.hset(key, fields)
    added = fresh.length
  })
  return added
}
