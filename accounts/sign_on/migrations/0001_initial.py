import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('requester', 'Requester'), ('approver', 'Approver'), ('admin', 'Admin')], max_length=20)),
                ('group', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='accounts.group')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='accounts.userprofile')),
            ],
        ),
        migrations.CreateModel(
            name='RoleMapping',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(help_text='A group at your identity provider, exactly as it is sent, such as platform-devs.', max_length=500, verbose_name='value in the claim')),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('requester', 'Requester'), ('approver', 'Approver'), ('admin', 'Admin')], default='requester', max_length=20)),
                ('is_instance_admin', models.BooleanField(default=False, help_text='In place of a role in a group.', verbose_name='make them admins of this instance')),
                ('group', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='mappings', to='accounts.group')),
            ],
            options={
                'ordering': ['name', 'id'],
            },
        ),
    ]
