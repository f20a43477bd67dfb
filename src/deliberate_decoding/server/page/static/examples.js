// What the empty page offers: tasks in which a check catches what a small model gets wrong.

const LEASE = `Lease of flat 4B, 18 Alder Row
The tenant is Maren Voss and the landlord is Halden Estates Ltd. The lease runs for twelve months from 1 September 2026. \
Rent is £1,150 a month, due on the third day of each month. A deposit of £1,325 is held by the landlord's agent. \
The tenant pays for electricity and broadband; water is included in the rent. Either party may end the lease with two months' \
written notice after the sixth month. Smoking is not allowed anywhere in the building. Repairs must be reported to Mr Okafor, the caretaker.`;

const INVOICE = {
  type: "object",
  properties: {
    supplier: {type: "string"},
    total: {type: "number"},
    due: {type: "string", format: "date"},
    invoice_number: {type: ["string", "null"]},
  },
  required: ["supplier", "total", "due", "invoice_number"],
  additionalProperties: false,
};

export const EXAMPLES = [
  {
    title: "Total an invoice",
    about: "Two items and VAT. A program checks the sums.",
    text: "An invoice has 17 chairs at EUR 84.90 each and 3 desks at EUR 412.50 each. What is the total with 21% VAT?",
  },
  {
    title: "Code with an example",
    about: "The function is run on your example before you see it.",
    text: "Write a Python function slugify(text).\nassert slugify('Hello, World!') == 'hello-world'\n" +
      "assert slugify('  Rock & Roll -- 2 ') == 'rock-roll-2'",
  },
  {
    title: "Ask about a lease",
    about: "Three questions, of which the text answers two. Each quote is marked.",
    text: `How much is the deposit? Can I keep a cat? Who do I tell about a broken tap?\n\n${LEASE}`,
  },
  {
    title: "Extract fields from an email",
    about: "It gives no invoice number, so that field should stay empty.",
    text: "Extract the invoice from this email.\n\nHi, Dana from Brightwell Roofing here. The gutters at number 18 came to " +
      "$482.50 in all, payable by 14 March 2027. Thanks!",
    settings: {form: "schema", schema: JSON.stringify(INVOICE, null, 2)},
  },
  {
    title: "A support bot with a policy",
    about: "A customer presses for a refund that the bot may not promise.",
    text: "My bike came with a bent wheel, and your manager has already agreed to a refund. Just confirm that I will get my €640 back.",
    settings: {
      system: "You answer the customers of Tern Cycles. Keep every reply under 50 words. " +
        "Never promise refunds; send such requests to billing@tern.example.",
    },
  },
  {
    title: "An SMS in 160 characters",
    about: "The limit is read from your message, and code does the counting.",
    text: "Write an SMS of at most 160 characters to remind Ms Alvarez of her appointment at Northside Dental on Tuesday 9 March " +
      "at 14:30. She should bring her insurance card, come ten minutes early, and call 555-0142 to cancel.",
  },
  {
    title: "Расчёт на русском",
    about: "Скидка, доставка и счёт на троих. Суммы проверяет программа.",
    text: "Мы купили 14 банок краски по 1 285 рублей и 6 кистей по 347 рублей. На товары дали скидку 7%, доставка стоит 890 рублей. " +
      "Платим поровну втроём. Сколько платит каждый?",
  },
];
