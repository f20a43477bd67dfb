// What the empty page offers. Each shows one way of deliberating.

const EVENT = {
  type: "object",
  properties: {
    title: {type: "string"},
    date: {type: "string", format: "date"},
    guests: {type: "array", items: {type: "string"}, uniqueItems: true},
    budget_euros: {type: "number"},
  },
  required: ["title", "date", "guests", "budget_euros"],
  additionalProperties: false,
};

export const EXAMPLES = [
  {
    title: "Several asks, little room",
    text: "What causes inflation, who gains and who loses from it, and what can a central bank do?",
  },
  {
    title: "Rules in your own words",
    text: 'Explain tides in 3 paragraphs, without commas. End with "Any questions?"',
  },
  {
    title: "Drafts against each other",
    text: "Write a short toast for my sister Ann's wedding. Mention the time she got us lost in Rome.",
    settings: {effort: "high"},
  },
  {
    title: "A vote on a choice",
    text: "Tom is taller than Ann, and Ann is taller than Joe. Is Joe taller than Tom?",
    settings: {form: "choice", choice: "yes, no"},
  },
  {
    title: "JSON under a schema",
    text: "Make a record of this: dinner with Mia and Raj on 3 May 2027, with 120 euros to spend.",
    settings: {form: "schema", schema: JSON.stringify(EVENT, null, 2)},
  },
  {
    title: "A blacksmith of 1290",
    text: "My phone won't charge. Can you mend it?",
    settings: {character: "hodda"},
  },
];
