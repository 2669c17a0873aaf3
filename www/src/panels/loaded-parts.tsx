import PARTS from 'virtual:parts'
import { size } from '../ui/numbers.ts'
import { Card } from '../ui/parts.tsx'

type Parts = typeof PARTS

const totalOf = (parts: Parts): string => size(parts.reduce((sum, { gzipped }) => sum + gzipped, 0))

function PartList({ label, parts }: { label: string; parts: Parts }) {
  return (
    <table className="parts" aria-label={label}>
      <tbody>
        {parts.map(({ name, summary, gzipped }) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td className="about">{summary.replaceAll('`', '')}</td>
            <td>{size(gzipped)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  )
}

export function LoadedParts({ names }: { names: string[] }) {
  const loaded = PARTS.filter(({ name }) => names.includes(name))
  const others = PARTS.filter(({ name }) => !names.includes(name))
  return (
    <Card
      title="Parts of the engine"
      about={`A part loads when a command first needs it. This store has ${loaded.length} of ${PARTS.length}, which is ${totalOf(loaded)} of ${totalOf(PARTS)}, gzipped.`}
    >
      <PartList label="Loaded parts" parts={loaded} />
      <details>
        <summary>Not loaded</summary>
        <PartList label="Other parts" parts={others} />
      </details>
    </Card>
  )
}
