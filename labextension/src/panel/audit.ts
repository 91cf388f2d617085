import { button, control, element, select, textInput } from '../cards/dom';
import type { Rest } from './rest';
import { LiveTab, localTime } from './tab';

const PAGE = 50;
const RISKS = ['read', 'local-write', 'shell', 'kernel-code', 'mcp', 'org-write', 'destructive', 'consent'];
const DECISIONS = ['allowed', 'approved', 'denied', 'refused', 'ordered'];

type Entry = { id: number } & Record<
  'at' | 'user' | 'workspace' | 'run' | 'tool' | 'what' | 'risk' | 'decision' | 'reason',
  string
>;

function choice(label: string, values: string[]): HTMLSelectElement {
  return select(label, [['', `Any ${label.toLowerCase()}`], ...values.map(value => [value, value] as const)]);
}

function entryView(entry: Entry): HTMLElement {
  const decision = element('span', `cl-decision cl-decision-${entry.decision}`, entry.decision);
  const facts = [`#${entry.id}`, localTime(entry.at), entry.run, entry.risk].join(' · ');
  const summary = element(
    'summary',
    '',
    element('div', 'cl-clip', decision, ' ', element('b', '', entry.tool), ' ', entry.what.slice(0, 200)),
    element('div', 'cl-muted cl-clip', facts),
  );
  const rest = [entry.what, entry.reason && `Reason: ${entry.reason}`, `${entry.user} in ${entry.workspace}`];
  return element(
    'details',
    'cl-audit-entry',
    control(summary),
    element('pre', 'cl-detail', rest.filter(Boolean).join('\n')),
  );
}

export class AuditTab extends LiveTab {
  private inputs = {
    run: textInput('text', 'Run, like r3'),
    tool: textInput('text', 'Tool'),
    risk: choice('Risk', RISKS),
    decision: choice('Decision', DECISIONS),
  };
  private chain = Object.assign(element('span', 'cl-grow'), { role: 'status' });
  private list = element('div', '');
  private older = button('Show older entries', 'cl-quiet', () => void this.attempt(() => this.loadOlder()));
  private entries: Entry[] = [];
  private drawnFilters = '';

  constructor(private rest: Rest) {
    super('Audit log', 'cl-audit');
    const filters = element('div', 'cl-filters', ...Object.values(this.inputs));
    filters.addEventListener('input', () => void this.attempt(() => this.load()));
    const exporter = (label: string, form: string) =>
      button(label, 'cl-quiet', () => void this.attempt(() => this.download(form)));
    this.node.append(
      element(
        'div',
        'cl-row',
        this.chain,
        button('Verify', 'cl-quiet', () => void this.attempt(() => this.verify())),
      ),
      filters,
      this.problem,
      element('div', 'cl-scroll', this.list, this.older),
      element('div', 'cl-row', exporter('Export JSON Lines', 'jsonl'), exporter('Export CSV', 'csv')),
    );
  }

  private get filters(): Record<string, string> {
    return Object.fromEntries(Object.entries(this.inputs).map(([name, input]) => [name, input.value.trim()]));
  }

  protected onAfterShow(): void {
    // The first page does not wait for the chain, which takes longer.
    void this.attempt(() => this.load().then(() => this.verify()));
  }

  protected async load(): Promise<void> {
    const filters = JSON.stringify(this.filters);
    const page = await this.rest.get<Entry[]>('audit', { ...this.filters, limit: PAGE });
    if (filters !== JSON.stringify(this.filters)) {
      return;
    }
    const known =
      filters === this.drawnFilters ? page.findIndex(entry => entry.id === this.entries[0]?.id) : -1;
    if (known < 0) {
      [this.entries, this.drawnFilters, this.older.hidden] = [[], filters, page.length < PAGE];
      this.list.replaceChildren(page.length ? '' : element('p', 'cl-muted', 'No decisions match.'));
    }
    const fresh = known < 0 ? page : page.slice(0, known);
    this.entries.unshift(...fresh);
    this.list.prepend(...fresh.map(entryView));
  }

  private async loadOlder(): Promise<void> {
    const last = this.entries.at(-1)!;
    const page = await this.rest.get<Entry[]>('audit', { ...this.filters, limit: PAGE, before: last.id });
    if (last === this.entries.at(-1)) {
      this.entries.push(...page);
      this.list.append(...page.map(entryView));
      this.older.hidden = page.length < PAGE;
    }
  }

  private async verify(): Promise<void> {
    this.chain.textContent = 'Checking the hash chain…';
    const chain = await this.rest.get<{ entries: number; head: string; broken_at: number | null }>(
      'audit/chain',
    );
    const [look, mark, text] = chain.broken_at
      ? ['error', '✗', `Chain broken: entry ${chain.broken_at} was altered or removed`]
      : ['ok', '✓', `Chain intact up to entry ${chain.entries.toLocaleString()}`];
    this.chain.replaceChildren(element('span', `cl-mark-${look}`, mark), ` ${text}`);
    this.chain.title = `Last sound hash: ${chain.head}`;
  }

  private async download(form: string): Promise<void> {
    const file = await (await this.rest.fetch(`audit/export.${form}`, this.filters)).blob();
    const href = URL.createObjectURL(file);
    Object.assign(element('a', ''), { href, download: `codeloop-audit.${form}` }).click();
    URL.revokeObjectURL(href);
  }
}
