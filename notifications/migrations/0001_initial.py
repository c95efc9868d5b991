import common.fields
import django.db.models.deletion
import notifications.models
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('url', common.fields.EncryptedTextField(blank=True, default='', verbose_name='URL')),
                ('format', models.CharField(choices=[('json', 'JSON'), ('slack', 'Slack')], default='json', max_length=10)),
                ('signing_key', common.fields.EncryptedTextField(blank=True, default='')),
                ('events', models.JSONField(blank=True, default=notifications.models.all_events)),
                ('is_active', models.BooleanField(default=True, help_text='Untick it to stop sending for now.', verbose_name='active')),
                ('groups', models.ManyToManyField(blank=True, help_text='With none ticked, it hears of every group.', related_name='webhooks', to='accounts.group')),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Notification',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('event', models.CharField(max_length=20)),
                ('title', models.TextField()),
                ('message', models.JSONField()),
                ('status', models.CharField(choices=[('PENDING', 'Sending'), ('SUCCESS', 'Sent'), ('FAILURE', 'Failed')], default='PENDING', max_length=10)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('error', models.TextField(blank=True)),
                ('created', models.DateTimeField(auto_now_add=True, db_index=True)),
                ('next_attempt', models.DateTimeField(null=True)),
                ('timed_out', models.DateTimeField(db_index=True, null=True)),
                ('recipient', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='accounts.userprofile')),
                ('webhook', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='notifications', to='notifications.webhook')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='MutedEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('event', models.CharField(choices=[('approval_needed', 'Approval needed'), ('plan_waiting', 'Plan waiting'), ('finished', 'Finished'), ('failed', 'Failed'), ('drift', 'Drift'), ('expiry_near', 'Expiry near')], max_length=20)),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='muted_events', to='accounts.userprofile')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('profile', 'event'), name='muted_once')],
            },
        ),
    ]
