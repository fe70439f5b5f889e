import { Column, Entity, PrimaryGeneratedColumn } from "typeorm";

@Entity("posts")
export class Post {
  @PrimaryGeneratedColumn({ type: "bigint" })
  id!: string;

  @Column("text", { nullable: true })
  title!: string | null;
}
