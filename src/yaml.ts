import { FAILSAFE_SCHEMA, loadAll, YAMLException } from 'js-yaml';

export type Parsed = { value: unknown } | { fault: string };

/** Every scalar stays text, so that an id such as `01234567` keeps its spelling. */
export function parseYaml(text: string): Parsed {
  try {
    const documents = loadAll(text, { schema: FAILSAFE_SCHEMA, maxAliases: 100 }).filter(Boolean);
    return documents.length > 1 ? { fault: 'it holds more than one YAML document' } : { value: documents[0] };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    return { fault: error.mark ? `line ${error.mark.line + 1}: ${error.reason}` : error.reason };
  }
}
