import type { INotebookModel } from '@jupyterlab/notebook';
import type { Connection } from '../connection';

export interface Suggestion {
  text: string;
  detail: string;
}

const KINDS = ['file', 'cell', 'variable'];
const MAX_OF_A_KIND = 30;

function cellMentions(notebook: INotebookModel | null, typed: string): Suggestion[] {
  return (notebook?.sharedModel.cells ?? [])
    .map((cell, index) => ({
      text: `@cell:${index + 1}`,
      detail: cell.source.trim().split('\n', 1)[0].slice(0, 80),
    }))
    .filter(({ text, detail }) => text.startsWith(`@cell:${typed}`) || detail.toLowerCase().includes(typed))
    .slice(0, MAX_OF_A_KIND);
}

async function mentions(
  word: string,
  connection: Connection,
  notebook: INotebookModel | null,
): Promise<Suggestion[]> {
  const [, kind = '', typed] = /^@(?:(file|cell|variable)(?::|$))?(.*)/.exec(word.toLowerCase())!;
  const kinds = KINDS.filter(name => !kind && name.startsWith(typed)).map(name => ({
    text: `@${name}:`,
    detail: '',
  }));
  if (word === '@') {
    return kinds;
  }
  const found = await connection.chat<{ files: string[]; variables: string[] }>('mentions', { typed });
  return [
    ...kinds,
    ...found.variables.map(name => ({ text: `@variable:${name}`, detail: '' })),
    ...found.files.map(path => ({ text: `@file:${/\s/.test(path) ? `"${path}"` : path}`, detail: '' })),
    ...cellMentions(notebook, typed),
  ].filter(({ text }) => text.startsWith(`@${kind}`));
}

/** What could replace `word`, which follows `before` in the chat's input. */
export async function suggest(
  before: string,
  word: string,
  connection: Connection,
  notebook: INotebookModel | null,
): Promise<Suggestion[]> {
  if (word.startsWith('@')) {
    return mentions(word, connection, notebook);
  }
  if (!word || !(before + word).startsWith('/')) {
    return [];
  }
  const offered = await connection.chat<Suggestion[]>('commands', { before: before.slice(1) });
  // A word that is complete leaves Enter free to send.
  return offered.some(({ text }) => text === word) ? [] : offered.filter(({ text }) => text.startsWith(word));
}
