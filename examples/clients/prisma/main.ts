// Prints the IDs of three new posts. With the argument "seed", it loads a fixture instead.
import { PrismaPg } from "@prisma/adapter-pg";
import { PrismaClient } from "./generated/client";

const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
const prisma = new PrismaClient({ adapter });

if (process.argv[2] === "seed") {
  await prisma.post.create({ data: { id: 5000, title: "fixture" } });
} else {
  const one = await prisma.post.create({ data: { title: "one" } });
  const many = await prisma.post.createManyAndReturn({ data: [{ title: "a" }, { title: "b" }] });
  console.log([one, ...many].map((post) => post.id).join(" "));
}
await prisma.$disconnect();
