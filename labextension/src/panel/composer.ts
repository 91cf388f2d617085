import { control, element } from '../cards/dom';
import type { Suggestion } from './suggestions';

/** The chat's input, with its list of completions. */
export class Composer {
  readonly node: HTMLElement;
  readonly input = control(element('textarea', 'cl-editor cl-composer'));
  private menu = Object.assign(element('div', 'cl-suggestions'), { id: 'cl-suggestions', role: 'listbox' });
  private suggestions: Suggestion[] = [];
  private chosen = 0;

  constructor(
    private send: () => void,
    private suggest: (before: string, word: string) => Promise<Suggestion[]>,
  ) {
    Object.assign(this.input, {
      rows: 3,
      ariaLabel: 'Message to CodeLoop',
      ariaAutoComplete: 'list',
      placeholder: 'Give a task. @ names a file, cell or variable; / lists commands.',
    });
    this.input.setAttribute('aria-controls', this.menu.id);
    this.input.addEventListener('input', () => void this.complete());
    this.input.addEventListener('keydown', event => this.onKey(event));
    this.input.addEventListener('blur', () => this.offer([]));
    this.node = element('div', 'cl-composer-box', this.menu, this.input);
    this.offer([]);
  }

  /** Empties the input. */
  take(): string {
    const text = this.input.value.trim();
    this.input.value = '';
    this.offer([]);
    return text;
  }

  private get typed(): [before: string, word: string] {
    const text = this.input.value.slice(0, this.input.selectionStart);
    const start = Math.max(text.lastIndexOf(' '), text.lastIndexOf('\n')) + 1;
    return [text.slice(0, start), text.slice(start)];
  }

  private async complete(): Promise<void> {
    const typed = this.typed;
    // Until the new ones come, Enter must not pick one that no longer fits.
    this.offer(
      this.suggestions.filter(({ text }) => typed[1] && text !== typed[1] && text.startsWith(typed[1])),
    );
    const suggestions = await this.suggest(...typed).catch(() => []);
    if (typed.join('') === this.typed.join('')) {
      this.offer(suggestions);
    }
  }

  private offer(suggestions: Suggestion[], chosen = 0): void {
    [this.suggestions, this.chosen, this.menu.hidden] = [suggestions, chosen, suggestions.length === 0];
    const options = suggestions.map(({ text, detail }, index) => {
      const option = element('div', 'cl-clip', text, ' ', element('span', 'cl-muted', detail));
      option.addEventListener('mousedown', event => {
        event.preventDefault();
        this.accept(text);
      });
      return Object.assign(option, {
        id: `cl-suggestion-${index}`,
        role: 'option',
        ariaSelected: `${index === chosen}`,
      });
    });
    this.menu.replaceChildren(...options);
    this.input.setAttribute('aria-activedescendant', options[chosen]?.id ?? '');
    options[chosen]?.scrollIntoView({ block: 'nearest' });
  }

  private accept(text: string): void {
    const ending = text.endsWith(':') ? '' : ' ';
    this.input.setRangeText(text + ending, this.typed[0].length, this.input.selectionStart, 'end');
    void this.complete();
  }

  private onKey(event: KeyboardEvent): void {
    const count = this.suggestions.length;
    const step = { ArrowDown: 1, ArrowUp: count - 1 }[event.key];
    if (event.isComposing || event.shiftKey) {
      return;
    } else if (count && step !== undefined) {
      this.offer(this.suggestions, (this.chosen + step) % count);
    } else if (count && ['Enter', 'Tab'].includes(event.key)) {
      this.accept(this.suggestions[this.chosen].text);
    } else if (count && event.key === 'Escape') {
      this.offer([]);
    } else if (event.key === 'Enter') {
      this.send();
    } else {
      return;
    }
    event.preventDefault();
  }
}
