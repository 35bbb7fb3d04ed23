// What the Temporal UI shows of a running workflow.
import { setCurrentDetails } from '@temporalio/workflow';
import { clip } from '../common/text.ts';

/** Says what a pass is doing, in the UI and in the answer to its `progress` query. */
export type Show = (text: string) => void;

/** The UI renders Markdown, and names and errors must stay text in it. */
export function plain(text: string): string {
  return text.replace(/[\\`*_[\]<>|~#!&]/g, '\\$&');
}

/** Temporal allows a summary 400 bytes. */
export function summary(text: string): string {
  return plain(clip(text, 100));
}

export function showLines(lines: string[]): void {
  setCurrentDetails(clip(lines.map(plain).join('\n\n'), 6000));
}
