import MarkdownIt from 'markdown-it';

// Raw HTML is off by default. Images are off too, as a remote one could carry data out in its address.
const parser = new MarkdownIt().disable('image');
parser.validateLink = url => /^https?:\/\//i.test(url);

const FINAL = /^[ \t]*(?:#+ *)?\**FINAL\**:\**\s*/m;

export function renderMarkdown(target: HTMLElement, text: string): void {
  // eslint-disable-next-line no-restricted-properties -- the parser escapes everything that it does not make itself
  target.innerHTML = parser.render(text.replace(FINAL, ''));
  target
    .querySelectorAll('a')
    .forEach(link => Object.assign(link, { target: '_blank', rel: 'noopener noreferrer' }));
}
